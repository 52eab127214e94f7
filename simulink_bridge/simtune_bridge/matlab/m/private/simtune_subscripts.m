function place = simtune_subscripts(steps)
% Turn steps, each a field's name or a cell of subscripts, into what subsref and subsasgn take.
    types = repmat({'()'}, size(steps));
    types(cellfun(@ischar, steps)) = {'.'};
    place = struct('type', types, 'subs', steps);
end
