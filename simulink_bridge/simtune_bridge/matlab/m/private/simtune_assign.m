function value = simtune_assign(value, steps, number, place)
% A copy of value with one existing number replaced. Its type, and all else, is kept.
% Each step is a field's name or a cell of subscripts; place names the value in messages.
    if isempty(steps) && isa(value, 'double') && isscalar(value)
        value = number;
        return
    end
    if isa(value, 'Simulink.Parameter') && (isempty(steps) || ~isequal(steps{1}, 'Value'))
        steps = [{'Value'}, steps];
    end
    if isempty(steps)
        value = replace_number(value, number, place);
        return
    end
    if isa(value, 'Simulink.Parameter') || (isobject(value) && ismethod(value, 'copy'))
        value = copy(value);  % a handle: editing it would edit the model's own
    end
    step = steps{1};
    if ischar(step)
        if ~isscalar(value) || ~(isfield(value, step) || (isobject(value) && isprop(value, step)))
            error('simtune:study', '%s is %s with no field %s', ...
                  place, simtune_describe(value), step);
        end
        value.(step) = simtune_assign(value.(step), steps(2:end), number, [place '.' step]);
    else
        try
            element = value(step{:});
        catch
            error('simtune:study', '%s is %s with no element %s', ...
                  place, simtune_describe(value), mat2str([step{:}]));
        end
        value(step{:}) = simtune_assign(element, steps(2:end), number, place);
    end
end

function value = replace_number(old, number, place)
    if ~(isnumeric(old) || islogical(old)) || ~isscalar(old)
        error('simtune:study', '%s is %s, not one number; name an element or a field of it', ...
              place, simtune_describe(old));
    end
    if islogical(old)
        value = number ~= 0;
    elseif isobject(old)  % fixed point
        value = cast(number, 'like', old);
    else
        value = cast(number, class(old));
    end
    if isa(old, 'embedded.fi')
        rounded = abs(double(value) - number) > 1e-6 * abs(number);
    else
        rounded = (isinteger(old) || islogical(old)) && double(value) ~= number;
    end
    if rounded
        error('simtune:study', ...
              '%s is %s and cannot hold %.17g; give the parameter a step and bounds that fit', ...
              place, simtune_describe(old), number);
    end
end
