function value = simtune_number(value)
% Make one output a double. A logical stays one, so that false cannot pass for an objective of 0.
    if ~islogical(value)
        value = double(value);
    end
    value = full(value);
end
