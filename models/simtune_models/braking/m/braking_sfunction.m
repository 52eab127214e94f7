function braking_sfunction(block)
% A Level-2 MATLAB S-function that runs one of the three step functions, once per controller tick.
%
% Dialog parameters: the block's name in braking_blocks, the struct from braking_setup, and the
% values of the block's tunable parameters. Each block keeps a copy of the whole state, and learns
% of the others only through its input ports.
    block.NumDialogPrms = 3;
    block.DialogPrmsTunable = {'Nontunable', 'Nontunable', 'Tunable'};
    [name, setup, ports] = dialog(block);
    signals = with_results(setup.initial, setup);

    block.NumInputPorts = numel(ports.inputs);
    block.NumOutputPorts = numel(ports.outputs);
    for i = 1:numel(ports.inputs)
        block.InputPort(i).Dimensions = numel(signals.(ports.inputs{i}));
        block.InputPort(i).DatatypeID = 0;
        block.InputPort(i).Complexity = 'Real';
        block.InputPort(i).SamplingMode = 'Sample';
        % The plant answers a tick later, which keeps the loop from being algebraic.
        block.InputPort(i).DirectFeedthrough = ~strcmp(name, 'Plant');
    end
    for i = 1:numel(ports.outputs)
        block.OutputPort(i).Dimensions = numel(signals.(ports.outputs{i}));
        block.OutputPort(i).DatatypeID = 0;
        block.OutputPort(i).Complexity = 'Real';
        block.OutputPort(i).SamplingMode = 'Sample';
    end
    block.SampleTimes = [setup.manoeuvre.tick 0];
    block.SimStateCompliance = 'DefaultSimState';

    block.RegBlockMethod('PostPropagationSetup', @declare_state);
    block.RegBlockMethod('InitializeConditions', @initialise);
    block.RegBlockMethod('Outputs', @write_outputs);
    block.RegBlockMethod('Update', @update);
end

function declare_state(block)
    [~, setup] = dialog(block);
    block.NumDworks = 1;
    block.Dwork(1).Name = 'state';
    block.Dwork(1).Dimensions = numel(packed(setup.initial));
    block.Dwork(1).DatatypeID = 0;
    block.Dwork(1).Complexity = 'Real';
    block.Dwork(1).UsedAsDiscState = true;
end

function initialise(block)
    [~, setup] = dialog(block);
    block.Dwork(1).Data = packed(setup.initial);
end

function write_outputs(block)
    [name, setup, ports] = dialog(block);
    if strcmp(name, 'Plant')
        s = with_results(unpacked(block.Dwork(1).Data, setup.initial), setup);
    else
        s = stepped(block, name, setup, ports);
    end
    for i = 1:numel(ports.outputs)
        block.OutputPort(i).Data = s.(ports.outputs{i})(:);
    end
end

function update(block)
    [name, setup, ports] = dialog(block);
    if ~strcmp(name, 'VDC')  % which remembers nothing
        block.Dwork(1).Data = packed(stepped(block, name, setup, ports));
    end
end

function s = stepped(block, name, setup, ports)
    s = unpacked(block.Dwork(1).Data, setup.initial);
    for i = 1:numel(ports.inputs)
        s.(ports.inputs{i})(:) = block.InputPort(i).Data;
    end
    if strcmp(name, 'Plant')
        s = braking_plant_step(s, setup);
        return
    end
    values = block.DialogPrm(3).Data;
    if ~all(isfinite(values))
        error('braking:parameter', 'The parameters of the %s must be finite.', name);
    end
    p = cell2struct(num2cell(values(:)), ports.parameters(:), 1);
    if strcmp(name, 'ABS')
        s = braking_abs_step(s, setup, p);
    else
        s = braking_vdc_step(s, setup, p);
    end
end

function [name, setup, ports] = dialog(block)
    name = block.DialogPrm(1).Data;
    setup = block.DialogPrm(2).Data;
    ports = setup.blocks.(name);
end

function s = with_results(s, setup)
    results = struct2cell(braking_outputs(s, setup));
    s.results = [results{:}];
    s.at_rest = double(all(s.stopped));
end

function vector = packed(s)
    fields = struct2cell(s);
    vector = reshape(vertcat(fields{:}), [], 1);
end

function s = unpacked(vector, template)
    heights = cellfun('size', struct2cell(template), 1);
    table = reshape(vector, sum(heights), []);
    s = cell2struct(mat2cell(table, heights, size(table, 2)), fieldnames(template), 1);
end
