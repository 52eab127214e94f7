function variables = simtune_base(names)
% Return those of the named variables that the base workspace has, as a struct.
    variables = struct();
    for i = 1:numel(names)
        if evalin('base', ['exist(''' names{i} ''', ''var'')'])
            variables.(names{i}) = evalin('base', names{i});
        end
    end
end
