classdef timeseries
    properties
        Data
        Time
        IsTimeFirst
        method = 'linear'
    end
    methods
        function self = timeseries(data, time)
            self.Data = data;
            self.Time = time(:);
            self.IsTimeFirst = ismatrix(data);
        end
        function self = setinterpmethod(self, method)
            self.method = method;
        end
        function method = getinterpmethod(self)
            method = self.method;
        end
    end
end
