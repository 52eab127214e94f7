classdef Parameter < handle
    properties
        Value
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
            other.Min = self.Min;
            other.Max = self.Max;
        end
    end
end
