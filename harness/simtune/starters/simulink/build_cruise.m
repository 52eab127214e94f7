function build_cruise(file)
% Build an example model: a PI controller brings a car with a slow engine to a set speed.
    [~, model] = fileparts(file);
    load_system('simulink');
    new_system(model);
    set_param(model, 'SolverType', 'Fixed-step', 'Solver', 'FixedStepDiscrete', ...
              'FixedStep', '0.05', 'StopTime', '10');

    integrator = 'Discrete/Discrete-Time Integrator';
    blocks = {'Target',   'Sources/Constant',     {'Value', '1'}
              'Error',    'Math Operations/Sum',  {'Inputs', '+-'}
              'Log',      'Sinks/To Workspace',   {'VariableName', 'speed_error', ...
                                                   'SaveFormat', 'Timeseries'}
              'P',        'Math Operations/Gain', {'Gain', 'ctrl.kp'}
              'I',        'Math Operations/Gain', {'Gain', 'ctrl.ki'}
              'Integral', integrator,             {'SampleTime', '0.05'}
              'Demand',   'Math Operations/Sum',  {'Inputs', '++-'}
              'Engine',   'Math Operations/Gain', {'Gain', '2'}
              'Force',    integrator,             {'SampleTime', '0.05'}
              'Drag',     'Math Operations/Sum',  {'Inputs', '+-'}
              'Speed',    integrator,             {'SampleTime', '0.05'}};
    for i = 1:size(blocks, 1)
        add_block(['simulink/' blocks{i, 2}], [model '/' blocks{i, 1}], blocks{i, 3}{:}, ...
                  'Position', [90 * i, 60 * mod(i, 3) + 40, 90 * i + 50, 60 * mod(i, 3) + 80]);
    end

    wires = {'Target/1', 'Error/1'; 'Speed/1', 'Error/2'; 'Error/1', 'Log/1'
             'Error/1', 'P/1'; 'Error/1', 'I/1'; 'I/1', 'Integral/1'
             'P/1', 'Demand/1'; 'Integral/1', 'Demand/2'; 'Force/1', 'Demand/3'
             'Demand/1', 'Engine/1'; 'Engine/1', 'Force/1'
             'Force/1', 'Drag/1'; 'Speed/1', 'Drag/2'; 'Drag/1', 'Speed/1'};
    for i = 1:size(wires, 1)
        add_line(model, wires{i, 1}, wires{i, 2}, 'autorouting', 'on');
    end
    save_system(model, file);
    close_system(model, 0);
end
