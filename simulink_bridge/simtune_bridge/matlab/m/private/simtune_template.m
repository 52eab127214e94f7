function p = simtune_template(targets)
% Build the struct that a function is given, with a place for each parameter.
% A table or struct starts as the base workspace has it, so that its other parts keep their values.
    p = struct();
    for i = 1:numel(targets)
        name = targets{i}.steps{1};
        defined = simtune_base({name});
        if numel(targets{i}.steps) > 1 && isfield(defined, name)
            p.(name) = defined.(name);
        end
    end
    % MATLAB pads a growing array with 0 or []. In a copy that has neither, the padding shows.
    marked = all_ones(p);
    as_defined = p;
    for i = 1:numel(targets)
        steps = targets{i}.steps;
        try
            if is_new(as_defined, steps)
                p = subsasgn(p, simtune_subscripts(steps), 0);
                marked = subsasgn(marked, simtune_subscripts(steps), 1);
            end
            for number = [targets{i}.samples{:}]
                simtune_assign(p.(steps{1}), steps(2:end), number, steps{1});
            end
        catch failure
            error('simtune:study', 'parameter "%s": %s', targets{i}.name, failure.message);
        end
    end
    names = fieldnames(marked);
    for i = 1:numel(names)
        refuse_padding(marked.(names{i}), names{i});
    end
end

function answer = is_new(value, steps)
% Say whether a struct or an array must grow to have this place.
    for i = 1:numel(steps)
        if isempty(value) || isobject(value) || (ischar(steps{i}) && ~isstruct(value))
            answer = isempty(value);  % anything else is for simtune_assign to judge
            return
        end
        try
            value = subsref(value, simtune_subscripts(steps(i)));
        catch
            answer = true;
            return
        end
    end
    answer = isempty(value);
end

function value = all_ones(value)
% Replace every number with 1. Text and objects, which do not grow here, become a single 1.
    if isstruct(value)
        names = fieldnames(value);
        for k = 1:numel(value)
            for i = 1:numel(names)
                value(k).(names{i}) = all_ones(value(k).(names{i}));
            end
        end
    elseif isempty(value)
        value = zeros(0, 1);  % unlike the [] of padding
    elseif isnumeric(value) || islogical(value)
        value = ones(size(value));
    else
        value = 1;
    end
end

function refuse_padding(value, place)
    if isstruct(value)
        names = fieldnames(value);
        for k = 1:numel(value)
            for i = 1:numel(names)
                refuse_padding(value(k).(names{i}), [element(place, value, k) '.' names{i}]);
            end
        end
    elseif isequal(size(value), [0, 0]) || ~all(value(:))
        error('simtune:study', ...
              ['the parameters name only a part of %s, and nothing gives %s a value. Define ' ...
               'the whole of it in simulator.init or simulator.variables.'], ...
              strtok(place, '.('), element(place, value, find(~value, 1)));
    end
end

function place = element(place, array, k)
    if numel(array) > 1 && isvector(array)
        place = sprintf('%s(%d)', place, k);
    elseif numel(array) > 1
        subscripts = cell(1, ndims(array));
        [subscripts{:}] = ind2sub(size(array), k);
        text = sprintf('%d,', subscripts{:});
        place = sprintf('%s(%s)', place, text(1:end - 1));
    end
end
