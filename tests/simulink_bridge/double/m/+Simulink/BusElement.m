classdef BusElement
    properties
        Name
        DataType = 'double'
        Min = []
        Max = []
    end
end
