function simtune_load_model(request)
% Load the model, find each parameter in it, and prepare what all of its simulations share.
    model = request.model;
    simtune_open_model(model, request.file);
    if ~isempty(request.postprocess)
        simtune_check_function(request.postprocess, 1, 1);
    end
    if ~isempty(strtrim(get_param(model, 'InitFcn')))
        fprintf('simtune: %s has an InitFcn, which may overwrite tuned variables.\n', model);
    end
    plan = rmfield(request, 'targets');
    [plan.dialogs, plan.variables] = simtune_find_targets(model, request.targets);
    session = getappdata(0, 'simtune_session');
    simtune_check_variables(session.variables);
    % After a run these may still hold a candidate's values, which is no callback's doing.
    tuned = plan.variables(cellfun(@(variable) ~isempty(variable.parts), plan.variables));
    tuned = cellfun(@(variable) variable.name, tuned, 'UniformOutput', false);
    plan.tuned_variables = intersect(tuned, fieldnames(session.variables));
    plan.noise = simtune_noise_blocks(model, request.targets);
    plan.input = Simulink.SimulationInput(model);
    if ~isempty(request.postprocess) || ~all(cellfun(@is_final, request.outputs))
        request.settings = log_whole_run(model, request.settings);
    end

    names = fieldnames(request.settings);
    for i = 1:numel(names)
        get_param(model, names{i});  % an unknown setting is the study's fault, not a candidate's
        if request.fast_restart  % settings are frozen once it is on; the model is never saved
            set_param(model, names{i}, request.settings.(names{i}));
        else
            plan.input = setModelParameter(plan.input, names{i}, request.settings.(names{i}));
        end
    end
    if isfinite(request.time_limit)
        plan.input = setModelParameter(plan.input, 'TimeOut', request.time_limit);
    end
    if request.fast_restart
        set_param(model, 'FastRestart', 'on');
    end

    stop_time = get_param(model, 'StopTime');
    if isfield(request.settings, 'StopTime')
        stop_time = request.settings.StopTime;
    end
    if isinf(str2double(stop_time))
        plan.ends_at = 'stop_block';
    end
    setappdata(0, 'simtune_plan', plan);
end

function answer = is_final(output)
    answer = strcmp(output.reduce, 'final');
end

function settings = log_whole_run(model, settings)
% Lift the limits that keep only a log's last samples. The model is never saved.
    chosen = any(strcmpi(fieldnames(settings), 'LimitDataPoints'));
    if ~chosen && strcmp(get_param(model, 'LimitDataPoints'), 'on')
        settings.LimitDataPoints = 'off';
    end
    search = {model, 'LookUnderMasks', 'all', 'FollowLinks', 'on'};
    blocks = find_system(search{:}, 'BlockType', 'ToWorkspace');
    for i = 1:numel(blocks)
        if ~strcmpi(get_param(blocks{i}, 'MaxDataPoints'), 'inf')
            lift(blocks{i}, 'MaxDataPoints', 'inf');
        end
    end
    ports = find_system(search{:}, 'FindAll', 'on', 'Type', 'port', 'DataLogging', 'on', ...
                        'DataLoggingLimitDataPoints', 'on');
    for i = 1:numel(ports)
        lift(ports(i), 'DataLoggingLimitDataPoints', 'off');
    end
end

function lift(owner, field, value)
    try
        set_param(owner, field, value);
    catch failure  % it may be a log that no output uses; one that starts late is refused later
        fprintf('simtune: could not lift the limit on a log: %s\n', failure.message);
    end
end
