function overwritten = simtune_put_back(wanted)
% Give the base workspace these variables again. Return the names of those that had other values.
    overwritten = {};
    names = fieldnames(wanted);
    present = simtune_base(names);
    for i = 1:numel(names)
        if ~isfield(present, names{i})
            assignin('base', names{i}, wanted.(names{i}));
            continue
        end
        [value, changed] = simtune_overlay(present.(names{i}), wanted.(names{i}));
        if changed
            assignin('base', names{i}, value);
            overwritten{end + 1} = names{i}; %#ok<AGROW>
        end
    end
end
