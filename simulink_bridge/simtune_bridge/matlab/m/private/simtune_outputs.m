function reply = simtune_outputs(result, source, objective)
% The numbers in what a function returned, as cells of names and values. A bare number has no name.
% Nested fields get dotted names. Arrays and text are left out, unless the objective is one of them.
    if isstruct(result) && isscalar(result)
        [names, values] = flatten(result, '');
    else
        names = {''};
        values = {result};
    end
    usable = cellfun(@(v) (isnumeric(v) || islogical(v)) && isscalar(v) && isreal(v), values);
    needed = strcmp(names, objective) | cellfun('isempty', names) | ~any(usable);
    wrong = find(needed & ~usable, 1);
    if isempty(names)
        error('simtune:output', '%s returned a struct with no fields', source);
    elseif ~isempty(wrong)
        error('simtune:output', '%s returned %s where one real number is needed', ...
              source, strtrim([simtune_describe(values{wrong}) ' ' label(names{wrong})]));
    end
    reply.names = names(usable);
    reply.values = cellfun(@simtune_number, values(usable), 'UniformOutput', false);
end

function [names, values] = flatten(record, prefix)
    names = cell(1, 0);
    values = cell(1, 0);
    fields = fieldnames(record);
    for i = 1:numel(fields)
        value = record.(fields{i});
        if isstruct(value) && isscalar(value)
            [inner_names, inner_values] = flatten(value, [prefix fields{i} '.']);
            names = [names, inner_names]; %#ok<AGROW>
            values = [values, inner_values]; %#ok<AGROW>
        else
            names{end + 1} = [prefix fields{i}]; %#ok<AGROW>
            values{end + 1} = value; %#ok<AGROW>
        end
    end
end

function text = label(name)
    text = '';
    if ~isempty(name)
        text = sprintf('as "%s"', name);
    end
end
