function line = add_line(name, from, to, varargin)
    model = double_model(name);
    [source, output] = find_port(model, from, 2);
    [sink, input] = find_port(model, to, 1);
    sources = model.blocks{sink}.sources;
    if input <= rows(sources) && sources(input, 1)
        error('Simulink:Commands:AddLineSecondAlreadyConnected', '%s already has a line', to);
    end
    model.blocks{sink}.sources(input, :) = [source, output];
    double_model(name, model);
    line = struct('model', name, 'block', source, 'port', output);
end

function [b, port] = find_port(model, text, side)
% An S-function has its ports only if its file and its variables exist by now.
    [name, port] = fileparts(text);
    port = str2double(port);
    b = find_block(model, name);
    model.blocks = model.blocks(b);
    model.parameters = setfield(setfield(model.parameters, 'FixedStep', '1'), 'StopTime', '1');
    model.parameters.InitFcn = '';
    if any(strcmp(model.blocks{1}.type, {'M-S-Function', 'Mux', 'Demux'}))
        model.blocks = double_compile(model);
    end
    counts = port_counts(model.blocks{1});
    if ~(port >= 1 && port <= counts(side))
        error('Simulink:Commands:InvSimulinkObjectName', 'Invalid object name: %s', text);
    end
end
