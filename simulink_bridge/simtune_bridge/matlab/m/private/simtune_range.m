function range = simtune_range(value, steps, model)
% Work out which numbers Simulink can hold at a place in a variable, by its DataType, Min and Max.
% They run from range.lower to range.upper, and are range.bias plus whole steps unless range.step is 0.
    range = struct('lower', -Inf, 'upper', Inf, 'step', 0, 'bias', 0);
    % The settings may be further in, as those of a Simulink.LookupTable are in its Table.
    while ~has_settings(value) && ~isempty(steps)
        try
            value = subsref(value, simtune_subscripts(steps(1)));
        catch
            return  % simtune_assign says what is missing
        end
        steps(1) = [];
    end
    if has_settings(value)
        fields = steps(cellfun(@ischar, steps));
        if ~isempty(fields) && strcmp(fields{1}, 'Value')
            fields(1) = [];
        end
        range = narrowed(range, value, fields, model);
    end
end

function answer = has_settings(value)
    answer = isobject(value) && isscalar(value) && ...
             all(cellfun(@(name) isprop(value, name), {'DataType', 'Min', 'Max'}));
end

function range = narrowed(range, settings, fields, model)
% The settings are those of a parameter, or of an element of its bus. The fields lead on from there.
    range.lower = max([range.lower, settings.Min]);
    range.upper = min([range.upper, settings.Max]);
    type = resolved(settings.DataType, model);
    if isa(type, 'Simulink.NumericType')
        range = within_type(range, type);
    elseif isa(type, 'Simulink.Bus') && ~isempty(fields)
        for i = 1:numel(type.Elements)
            element = type.Elements(i);
            if strcmp(element.Name, fields{1})
                range = narrowed(range, element, fields(2:end), model);
            end
        end
    end
end

function type = resolved(text, model)
% The object that a DataType names, or [] for one that does not round a number.
    text = strtrim(regexprep(text, '^Bus:', ''));
    type = [];
    if ~isempty(regexp(text, '^(u?int\d+|boolean|[su]fix\d+\w*)$', 'once'))
        type = fixdt(text);
    elseif strncmp(text, 'fixdt', 5) || (isvarname(text) && Simulink.data.existsInGlobal(model, text))
        type = Simulink.data.evalinGlobal(model, text);
    end
    if isa(type, 'Simulink.AliasType')
        type = resolved(type.BaseType, model);
    end
end

function range = within_type(range, type)
    switch type.DataTypeMode
        case 'Boolean'
            [range.step, stored] = deal(1, [0, 1]);
        case 'Fixed-point: binary point scaling'
            [range.step, stored] = deal(2 ^ -type.FractionLength, integers_of(type));
        case 'Fixed-point: slope and bias scaling'
            [range.step, range.bias, stored] = deal(type.Slope, type.Bias, integers_of(type));
        otherwise  % floating point, or a scaling that Simulink fits to the value
            return
    end
    range.lower = max(range.lower, range.bias + range.step * stored(1));
    range.upper = min(range.upper, range.bias + range.step * stored(2));
end

function ends = integers_of(type)
    ends = [0, 2 ^ type.WordLength - 1];
    if strcmp(type.Signedness, 'Signed')
        ends = ends - 2 ^ (type.WordLength - 1);
    end
end
