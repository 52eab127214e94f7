classdef Signal
    properties
        Name
        BlockPath
        Values
    end
    methods
        function self = Signal(name, path, values)
            self.Name = name;
            self.BlockPath = Simulink.SimulationData.BlockPath(path);
            self.Values = values;
        end
    end
end
