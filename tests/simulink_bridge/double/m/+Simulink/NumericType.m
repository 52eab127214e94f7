classdef NumericType
    properties
        DataTypeMode = 'Double'
        Signedness
        WordLength
        FractionLength
        Slope
        Bias = 0
    end
end
