function [blocks, order] = schedule(blocks)
% Give each block its output widths and its period in steps, and sort them for the output phase.
    for b = 1:numel(blocks)
        counts = port_counts(blocks{b});
        if rows(blocks{b}.sources) < counts(1) || ~all(blocks{b}.sources(:))
            error('double:unconnected', 'an input of ''%s'' is not connected', blocks{b}.name);
        end
        blocks{b}.widths = ones(1, counts(2));
    end
    blocks = with_periods(blocks);
    do
        before = cellfun(@(block) sum(block.widths), blocks);
        for b = 1:numel(blocks)
            blocks{b}.widths = output_widths(blocks{b}, input_widths(blocks, b));
        end
    until isequal(before, cellfun(@(block) sum(block.widths), blocks))
    for b = 1:numel(blocks)
        check_widths(blocks{b}, input_widths(blocks, b));
    end
    order = sorted(blocks);
end

function blocks = with_periods(blocks)
    own = cellfun(@sample_time, blocks);
    constant = isinf(own);
    stateless = cellfun(@(block) any(strcmp(block.type, {'Gain', 'ToWorkspace', 'Outport'})), blocks);
    own(constant) = -1;
    if isnan(blocks{1}.step)
        blocks{1}.step = min([own(own > 0), blocks{1}.stop / 50]);
    end
    periods = max(own / blocks{1}.step, own == 0);
    if any(abs(periods - round(periods)) > 1e-9)
        error('Simulink:SampleTime:InvFixedStepSize', 'A sample time is not a multiple of the step');
    end
    periods = round(periods);  % 0 stands for constant, or not known yet
    for pass = 1:numel(blocks)
        for b = find(own < 0)
            periods(b) = gcd(0, 0, num2cell(periods(blocks{b}.sources(:, 1))){:});
            constant(b) |= stateless(b) && all(constant(blocks{b}.sources(:, 1)));
        end
    end
    for b = 1:numel(blocks)
        blocks{b}.period = max(periods(b), 1);
        blocks{b}.constant = constant(b);
    end
end

function time = sample_time(block)
    time = -1;
    if isfield(block, 'object')
        time = block.object.SampleTimes(1);
    elseif strcmp(block.type, 'Clock')
        time = 0;
    elseif any(strcmp(block.evaluated, 'SampleTime'))
        time = block.values.SampleTime;
    end
end

function widths = input_widths(blocks, b)
    sources = blocks{b}.sources;
    widths = arrayfun(@(k) blocks{sources(k, 1)}.widths(sources(k, 2)), 1:rows(sources));
end

function widths = output_widths(block, inputs)
    widths = block.widths;
    switch block.type
        case 'M-S-Function'
            widths = arrayfun(@(port) prod(port.Dimensions), block.object.OutputPort);
            widths(widths < 0) = max([inputs, 1]);
        case 'Constant'
            widths = numel(block.values.Value);
        case 'Gain'
            widths = max(inputs, numel(block.values.Gain));
        case {'Sum', 'UnitDelay', 'DiscreteIntegrator'}
            widths = max(inputs);
        case 'Mux'
            widths = sum(inputs);
        case 'Demux'
            widths = block.values.Outputs;
            if isscalar(widths)
                widths = repmat(ceil(inputs / widths), 1, widths);
            end
    end
end

function check_widths(block, inputs)
    wanted = inputs;
    if isfield(block, 'object')
        declared = arrayfun(@(port) prod(port.Dimensions), block.object.InputPort);
        wanted(declared > 0) = declared(declared > 0);
    elseif strcmp(block.type, 'Demux')
        wanted = sum(block.widths);
    end
    if ~isequal(wanted, inputs)
        error('Simulink:Engine:PortDimsMismatch', '''%s'' needs inputs of width %s but gets %s', ...
              block.name, mat2str(wanted), mat2str(inputs));
    end
end

function order = sorted(blocks)
    order = [];
    while numel(order) < numel(blocks)
        waiting = setdiff(1:numel(blocks), order);
        ready = arrayfun(@(b) all(ismember(feeding_through(blocks{b}), order)), waiting);
        if ~any(ready)
            error('Simulink:Engine:BlkInAlgLoopErr', 'The model has an algebraic loop');
        end
        order = [order, waiting(ready)];
    end
end

function sources = feeding_through(block)
    sources = block.sources(:, 1);
    if isfield(block, 'object')
        sources = sources(logical([block.object.InputPort.DirectFeedthrough]));
    elseif any(strcmp(block.type, {'UnitDelay', 'DiscreteIntegrator'}))
        sources = [];
    end
end
