function braking_build_model(file)
% Build the Simulink model and save it as the given .slx file. Run braking_init first.
%
% The plant, the ABS and the VDC form a loop at the controllers' rate. A Stop block ends the run
% once every car is at rest, and each output goes to a To Workspace block of its own name.
    [~, model] = fileparts(file);
    setup = evalin('base', 'braking_constants');
    load_system('simulink');
    if bdIsLoaded(model)
        close_system(model, 0);
    end
    new_system(model);
    % The plant fails at its time limit, so the stop time is never reached.
    set_param(model, 'SolverType', 'Fixed-step', 'Solver', 'FixedStepDiscrete', ...
              'FixedStep', sprintf('%.17g', setup.manoeuvre.tick), ...
              'StopTime', sprintf('%.17g', setup.manoeuvre.time_limit + 1), ...
              'ReturnWorkspaceOutputs', 'on');

    sources = add_step_blocks(model, setup.blocks);
    for name = fieldnames(setup.blocks)'
        inputs = setup.blocks.(name{1}).inputs;
        for i = 1:numel(inputs)
            connect(model, sources.(inputs{i}), sprintf('%s/%d', name{1}, i));
        end
    end
    add_block('simulink/Sinks/Stop Simulation', [model '/Stop'], 'Position', [760 420 790 450]);
    connect(model, sources.at_rest, 'Stop/1');
    add_results(model, sources.results, fieldnames(braking_outputs(setup.initial, setup)));

    save_system(model, file);
    close_system(model, 0);
end

function sources = add_step_blocks(model, blocks)
% Returns the port that each signal comes from.
    positions = struct('ABS', [100 40 220 220], 'VDC', [300 260 420 400], ...
                       'Plant', [520 40 660 440]);
    sources = struct();
    for entry = fieldnames(blocks)'
        name = entry{1};
        % Naming each variable here is what lets Simulink.findVars see it. The dialog is set before
        % the function, whose ports depend on it.
        dialog = sprintf('''%s'', braking_constants, [%s]', ...
                         name, strjoin(blocks.(name).parameters, ' '));
        add_block('simulink/User-Defined Functions/Level-2 MATLAB S-Function', [model '/' name], ...
                  'Parameters', dialog, 'FunctionName', 'braking_sfunction', ...
                  'Position', positions.(name));
        for i = 1:numel(blocks.(name).outputs)
            sources.(blocks.(name).outputs{i}) = sprintf('%s/%d', name, i);
        end
    end
end

function add_results(model, source, names)
    add_block('simulink/Signal Routing/Demux', [model '/Results'], ...
              'Outputs', sprintf('%d', numel(names)), ...
              'Position', [840 30 845 30 + 50 * numel(names)]);
    connect(model, source, 'Results/1');
    for i = 1:numel(names)
        add_block('simulink/Sinks/To Workspace', [model '/' names{i}], ...
                  'VariableName', names{i}, 'SaveFormat', 'Timeseries', 'MaxDataPoints', 'inf', ...
                  'Position', [900 50 * i - 10 1020 50 * i + 20]);
        connect(model, sprintf('Results/%d', i), [names{i} '/1']);
    end
end

function connect(model, from, to)
    add_line(model, from, to, 'autorouting', 'on');
end
