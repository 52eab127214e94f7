function type = fixdt(signed, bits, scaling, bias)
% By a built-in type's name, by fraction length, or by slope and bias.
    type = Simulink.NumericType();
    if ischar(signed)
        parts = regexp(signed, '^(u?int)(\d+)$', 'tokens', 'once');
        if isempty(parts)
            mode = validatestring(signed, {'Double', 'Single', 'Boolean'});
            type.DataTypeMode = mode;
            return
        end
        [signed, bits, scaling] = deal(strcmp(parts{1}, 'int'), str2double(parts{2}), 0);
    end
    type.Signedness = merge(signed, 'Signed', 'Unsigned');
    type.WordLength = bits;
    if nargin == 4
        type.DataTypeMode = 'Fixed-point: slope and bias scaling';
        [type.Slope, type.Bias] = deal(scaling, bias);
    else
        type.DataTypeMode = 'Fixed-point: binary point scaling';
        [type.FractionLength, type.Slope] = deal(scaling, 2 ^ -scaling);
    end
end
