function reply = simtune_run_model(request)
% One simulation of the loaded model.
    plan = getappdata(0, 'simtune_plan');
    session = getappdata(0, 'simtune_session');
    in = with_parameters(plan, request.values);
    if session.has_seeds
        in = with_seed(in, plan.noise, session.seed);
    end
    simtune_reset();
    % Logged data is read lazily from a temporary file, so it is cleared only on the way out.
    tidy = onCleanup(@clear_logged_data);
    out = sim(in);
    simtune_check_variables(rmfield(session.variables, plan.tuned_variables));
    check_ending(out, plan.ends_at);

    reply.names = cell(1, 0);
    reply.values = cell(1, 0);
    if ~isempty(plan.postprocess)
        reply = simtune_outputs(simtune_call(plan.postprocess, out), plan.postprocess, plan.output);
    end
    if isempty(plan.postprocess) || ~isempty(plan.outputs)
        info = out.SimulationMetadata.ModelInfo;  % its StopTime is when the run really ended
        span = [info.StartTime, info.StopTime];
        [names, values] = simtune_reduce(simtune_signals(out), plan.outputs, span);
        reply.names = [reply.names, names];
        reply.values = [reply.values, values];
    end
end

function in = with_parameters(plan, values)
    in = plan.input;
    for i = 1:numel(plan.dialogs)
        dialog = plan.dialogs{i};
        text = sprintf('%.17g', values{dialog.index});
        in = setBlockParameter(in, dialog.block, dialog.parameter, text);
    end
    for i = 1:numel(plan.variables)
        variable = plan.variables{i};
        value = variable.original;
        for k = 1:numel(variable.parts)
            part = variable.parts{k};
            simtune_check_range(part.range, values{part.index}, variable.name);
            value = simtune_assign(value, part.steps, values{part.index}, variable.name);
        end
        in = setVariable(in, variable.name, value, variable.scope{:});
    end
end

function in = with_seed(in, noise, seed)
% Shift every block's seed by the same amount, so that blocks which differed still do. The factor
% keeps a block with seed 2 in one run from repeating a block with seed 1 in the next.
    modulus = 2 ^ 31 - 1;
    shift = mod(1000003 * seed, modulus);
    for i = 1:numel(noise)
        text = sprintf('mod(double(%s) + %d, %d)', noise{i}.seed, shift, modulus);
        in = setBlockParameter(in, noise{i}.block, noise{i}.field, text);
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
