function path = add_block(source, path, varargin)
% Library path, type, dialog fields with their defaults, and the fields that are expressions.
    library = {
        'User-Defined Functions/Level-2 MATLAB S-Function', 'M-S-Function', ...
            {'FunctionName', '', 'Parameters', ''}, {'Parameters'}
        'Sources/Constant', 'Constant', {'Value', '1', 'SampleTime', 'inf'}, {'Value'}
        'Sources/Random Number', 'RandomNumber', {'Seed', '0', 'SampleTime', '0.25'}, ...
            {'Seed', 'SampleTime'}
        'Sources/Uniform Random Number', 'UniformRandomNumber', ...
            {'Seed', '0', 'SampleTime', '0.25'}, {'Seed', 'SampleTime'}
        'Sources/Band-Limited White Noise', 'SubSystem', ...
            {'seed', '[23341]', 'Ts', '0.25', 'MaskType', 'Band-Limited White Noise.'}, {'seed'}
        'Sources/Clock', 'Clock', {}, {}
        'Math Operations/Gain', 'Gain', {'Gain', '1'}, {'Gain'}
        'Math Operations/Sum', 'Sum', {'Inputs', '++'}, {}
        'Discrete/Unit Delay', 'UnitDelay', {'InitialCondition', '0', 'SampleTime', '-1'}, ...
            {'InitialCondition', 'SampleTime'}
        'Discrete/Discrete-Time Integrator', 'DiscreteIntegrator', ...
            {'InitialCondition', '0', 'SampleTime', '-1'}, {'InitialCondition', 'SampleTime'}
        'Signal Routing/Mux', 'Mux', {'Inputs', '2'}, {'Inputs'}
        'Signal Routing/Demux', 'Demux', {'Outputs', '2'}, {'Outputs'}
        'Sinks/To Workspace', 'ToWorkspace', {'VariableName', 'simout', 'SampleTime', '-1', ...
            'SaveFormat', 'Timeseries', 'MaxDataPoints', 'inf', 'Decimation', '1'}, ...
            {'SampleTime', 'MaxDataPoints', 'Decimation'}
        'Sinks/Out1', 'Outport', {}, {}
        'Sinks/Stop Simulation', 'Stop', {}, {}
        'Sinks/Terminator', 'Terminator', {}, {}};
    row = find(strcmp(strcat('simulink/', library(:, 1)), source));
    if isempty(row)
        error('Simulink:Commands:InvSimulinkObjectName', 'The double has no block ''%s''', source);
    end
    [name, rest] = strtok(path, '/');
    model = double_model(name);
    block.name = rest(2:end);
    if any(cellfun(@(other) strcmp(other.name, block.name), model.blocks))
        error('Simulink:Commands:AddBlockCantAdd', 'A block ''%s'' already exists', path);
    end
    block.type = library{row, 2};
    block.parameters = struct('Position', [0, 0, 30, 30], 'Orientation', 'right', library{row, 3}{:});
    block.evaluated = library{row, 4};
    block.sources = zeros(0, 2);  % for each input port, the block and the port that feed it
    block.logged = {};            % for each output port, the name that it is logged under
    block.kept = Inf;             % how many of their last samples those logs keep
    model.blocks{end + 1} = block;
    double_model(name, model);
    set_param(path, varargin{:});
end
