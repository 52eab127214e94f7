function reply = simtune_run_model(request)
% One simulation of the loaded model.
    plan = getappdata(0, 'simtune_plan');
    in = with_parameters(plan.input, plan.targets, request.values);
    simtune_reset();
    % Logged data is read lazily from a temporary file, so it is cleared only on the way out.
    tidy = onCleanup(@clear_logged_data);
    out = sim(in);
    check_ending(out, plan.ends_at);

    reply.names = cell(1, 0);
    reply.values = cell(1, 0);
    if ~isempty(plan.postprocess)
        reply = simtune_outputs(simtune_call(plan.postprocess, out), plan.postprocess, plan.output);
    end
    if isempty(plan.postprocess) || ~isempty(plan.outputs)
        [names, values] = simtune_reduce(simtune_signals(out), plan.outputs);
        reply.names = [reply.names, names];
        reply.values = [reply.values, values];
    end
end

function in = with_parameters(in, targets, values)
    keys = {};  % several parameters may be parts of one variable, which is set once and whole
    edited = {};
    for i = 1:numel(targets)
        target = targets{i};
        if isfield(target, 'block')
            in = setBlockParameter(in, target.block, target.parameter, sprintf('%.17g', values{i}));
            continue
        end
        key = [target.owner '/' target.steps{1}];
        k = find(strcmp(keys, key));
        if isempty(k)
            k = numel(keys) + 1;
            keys{k} = key; %#ok<AGROW>
            edited{k} = target; %#ok<AGROW>
        end
        edited{k}.original = simtune_assign(edited{k}.original, target.steps(2:end), ...
                                            values{i}, target.steps{1}); %#ok<AGROW>
    end
    for k = 1:numel(edited)
        target = edited{k};
        if isempty(target.owner)
            in = setVariable(in, target.steps{1}, target.original);
        else
            in = setVariable(in, target.steps{1}, target.original, 'Workspace', target.owner);
        end
    end
end

function check_ending(out, ends_at)
% A run that was cut short still returns its logs, which would pass for a result.
    info = out.SimulationMetadata.ExecutionInfo;
    if strcmpi(info.StopEvent, 'TimeOut')
        error('simtune:timeout', 'Simulink stopped the simulation at its time limit');
    elseif ~isempty(out.ErrorMessage)
        error('simtune:simulation', '%s', out.ErrorMessage);
    elseif strcmpi(info.StopEvent, 'ModelStop')
        if strcmp(ends_at, 'stop_time')
            error('simtune:simulation', ['a Stop block ended the simulation early. If that is ' ...
                                         'its normal end, set ends_at = "stop_block".']);
        end
    elseif strcmpi(info.StopEvent, 'ReachedStopTime')
        if strcmp(ends_at, 'stop_block')
            error('simtune:simulation', 'the stop time came before any Stop block had fired');
        end
    else
        error('simtune:simulation', 'the simulation ended early: %s. %s', ...
              info.StopEvent, info.StopEventDescription);
    end
end

function clear_logged_data()
    try
        Simulink.sdi.clear();
    catch failure  % no reason to lose a result: recycling the engine removes the file too
        fprintf('simtune: could not clear logged data: %s\n', failure.message);
    end
end
