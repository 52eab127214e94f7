function counts = port_counts(block)
% How many inputs and outputs a compiled block has.
    switch block.type
        case 'M-S-Function'
            counts = [block.object.NumInputPorts, block.object.NumOutputPorts];
        case {'Constant', 'Clock', 'RandomNumber', 'UniformRandomNumber', 'SubSystem'}
            counts = [0, 1];
        case 'Sum'
            counts = [sum(block.parameters.Inputs ~= '|'), 1];
        case 'Mux'
            counts = [count(block.values.Inputs), 1];
        case 'Demux'
            counts = [1, count(block.values.Outputs)];
        case {'Gain', 'UnitDelay', 'DiscreteIntegrator'}
            counts = [1, 1];
        otherwise
            counts = [1, 0];
    end
end

function n = count(widths)
    n = merge(isscalar(widths), widths(1), numel(widths));
end
