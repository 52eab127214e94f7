classdef Parameter < handle
    properties
        Value
        DataType = 'auto'
        Min = []
        Max = []
    end
    methods
        function self = Parameter(value)
            if nargin
                self.Value = value;
            end
        end
        function other = copy(self)
            other = Simulink.Parameter(self.Value);
            other.DataType = self.DataType;
            other.Min = self.Min;
            other.Max = self.Max;
        end
    end
end
