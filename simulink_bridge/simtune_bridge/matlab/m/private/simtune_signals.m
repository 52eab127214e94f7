function signals = simtune_signals(out)
% Everything that a simulation logged, in any of Simulink's formats, as a cell of structs:
%   name   dotted, such as logsout.wheel.speed, yout.Out1 or simout
%   time   a column, or empty if it was not saved
%   data   one row for each time
%   held   true if the signal is constant between samples
    names = who(out);
    clock = [];
    if any(strcmp(names, 'tout'))
        clock = get(out, 'tout');
    end
    signals = {};
    for i = 1:numel(names)
        signals = [signals, collect(get(out, names{i}), names{i}, clock)]; %#ok<AGROW>
    end
end

function signals = collect(value, name, clock)
    try
        signals = collect_by_format(value, name, clock);
    catch failure  % an odd log that nobody asked for must not cost the others
        fprintf('simtune: cannot read the log %s: %s\n', name, failure.message);
        signals = {};
    end
end

function signals = collect_by_format(value, name, clock)
    signals = {};
    if isa(value, 'Simulink.SimulationData.Dataset')
        labels = getElementNames(value);
        for i = 1:numel(labels)
            element = getElement(value, i);
            label = labels{i};
            wraps = ~isempty(strfind(class(element), '.SimulationData.'));
            if wraps && isprop(element, 'Values')
                if isempty(label)  % an unnamed signal goes by the name of its block
                    label = block_name(getBlock(element.BlockPath, getLength(element.BlockPath)));
                end
                element = element.Values;
            end
            signals = [signals, collect(element, [name '.' strtrim(label)], clock)]; %#ok<AGROW>
        end
    elseif isa(value, 'timetable')
        data = value{:, 1};
        if isnumeric(data) || islogical(data)
            held = isequal(char(value.Properties.VariableContinuity), 'step');
            signals = {signal(name, seconds(value.Properties.RowTimes), data, true, held)};
        end
    elseif isnumeric(value) || islogical(value)
        signals = {signal(name, clock, value, ismatrix(value), false)};
    elseif (isstruct(value) || isa(value, 'timeseries')) && ~isscalar(value)  % an array of buses
        for i = 1:numel(value)
            signals = [signals, collect(value(i), sprintf('%s(%d)', name, i), clock)]; %#ok<AGROW>
        end
    elseif isa(value, 'timeseries')
        held = strcmp(getinterpmethod(value), 'zoh');
        signals = {signal(name, value.Time, value.Data, value.IsTimeFirst, held)};
    elseif isstruct(value) && isfield(value, 'signals') && isfield(value, 'time')
        signals = from_structure(value, name, clock);
    elseif isstruct(value)  % a bus
        fields = fieldnames(value);
        for i = 1:numel(fields)
            inner = collect(value.(fields{i}), [name '.' fields{i}], clock);
            signals = [signals, inner]; %#ok<AGROW>
        end
    end
end

function signals = from_structure(value, name, clock)
% The formats "Structure" and "Structure With Time".
    if ~isempty(value.time)
        clock = value.time;
    end
    signals = cell(1, numel(value.signals));
    for i = 1:numel(signals)
        entry = value.signals(i);
        label = name;
        if isfield(entry, 'blockName')  % an outport
            label = [name '.' block_name(entry.blockName)];
        elseif numel(signals) > 1
            label = sprintf('%s(%d)', name, i);
        end
        signals{i} = signal(label, clock, entry.values, ismatrix(entry.values), false);
    end
end

function name = block_name(path)
    name = regexprep(regexprep(path, '^.*/', ''), '\s+', ' ');
end

function s = signal(name, time, data, time_first, held)
    if isempty(data)
        data = zeros(0, 1);
    elseif isscalar(time) && ~time_first  % one sample of a matrix has lost its last dimension
        data = reshape(data, 1, []);
    elseif time_first
        data = reshape(data, size(data, 1), []);
    else
        data = reshape(data, [], size(data, ndims(data))).';
    end
    if numel(time) ~= size(data, 1)
        time = [];
    end
    s.name = name;
    s.time = double(time(:));
    s.data = data;
    s.held = held;
end
