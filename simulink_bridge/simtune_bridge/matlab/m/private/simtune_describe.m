function text = simtune_describe(value)
% Such as "a 1x3 complex double", for messages.
    shape = sprintf('%dx', size(value));
    kind = class(value);
    if isnumeric(value) && ~isreal(value)
        kind = ['complex ' kind];
    end
    text = sprintf('a %s %s', shape(1:end - 1), kind);
end
