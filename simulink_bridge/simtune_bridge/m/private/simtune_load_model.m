function simtune_load_model(request)
% Load the model, find each parameter in it, and prepare what all of its simulations share.
    model = request.model;
    load_system(request.file);
    if ~isempty(request.postprocess)
        simtune_check_function(request.postprocess, 1, 1);
    end
    if ~isempty(strtrim(get_param(model, 'InitFcn')))
        fprintf('simtune: %s has an InitFcn, which may overwrite tuned variables.\n', model);
    end
    plan = rmfield(request, 'targets');
    [plan.dialogs, plan.variables] = simtune_find_targets(model, request.targets);
    plan.input = Simulink.SimulationInput(model);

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
