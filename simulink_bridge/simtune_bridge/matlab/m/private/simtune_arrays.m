function value = simtune_arrays(value)
% Lists arrive as cells. Make each list of numbers a row, and each list of equal rows a matrix.
    if isstruct(value)
        names = fieldnames(value);
        for i = 1:numel(names)
            value.(names{i}) = simtune_arrays(value.(names{i}));
        end
    elseif iscell(value)
        nested = cellfun(@iscell, value);
        value = cellfun(@simtune_arrays, value, 'UniformOutput', false);
        if all(cellfun(@(item) (isnumeric(item) || islogical(item)) && isrow(item), value))
            if ~any(nested)
                value = [value{:}];
            elseif all(nested) && all(cellfun(@numel, value) == numel(value{1}))
                value = vertcat(value{:});
            end
        end
    end
end
