function [value, changed] = simtune_overlay(value, wanted)
% Put the wanted value in place of another, and say whether that changed anything.
% A struct keeps its other fields, a Simulink.Parameter its settings, and a number its type.
    if isa(value, 'Simulink.Parameter')
        if isa(wanted, 'Simulink.Parameter')
            wanted = wanted.Value;
        end
        value = copy(value);  % a handle: editing it would edit the model's own
        [inner, changed] = simtune_overlay(value.Value, wanted);
        value.Value = inner;
    elseif isstruct(value) && isscalar(value) && isstruct(wanted) && isscalar(wanted)
        [value, changed] = overlay_fields(value, wanted);
    else
        if isa(wanted, 'double') && fits(wanted, value)
            wanted = cast(wanted, class(value));
        end
        changed = ~isequaln(value, wanted);
        value = wanted;
    end
end

function [value, changed] = overlay_fields(value, wanted)
    changed = false;
    names = fieldnames(wanted);
    for i = 1:numel(names)
        [field, differs] = deal(wanted.(names{i}), true);
        if isfield(value, names{i})
            [field, differs] = simtune_overlay(value.(names{i}), field);
        end
        value.(names{i}) = field;
        changed = changed || differs;
    end
end

function answer = fits(numbers, like)
    whole = isinteger(like) && ~isobject(like);
    answer = isa(like, 'single') || (whole && isequal(double(cast(numbers, class(like))), numbers));
end
