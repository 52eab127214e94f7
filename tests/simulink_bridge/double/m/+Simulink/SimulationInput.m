classdef SimulationInput
% A value class: a setter whose result is dropped does nothing.
    properties (SetAccess = private)
        ModelName
        Variables = {}
        Settings = {}
    end
    methods
        function self = SimulationInput(name)
            self.ModelName = name;
        end
        function self = setVariable(self, name, value, option, workspace)
            if nargin == 3
                workspace = '';
            else
                validatestring(option, {'Workspace'});
            end
            self.Variables = [self.Variables, {{name, value, workspace}}];
        end
        function self = setBlockParameter(self, path, name, value)
            self.Settings = [self.Settings, {{path, name, value}}];
        end
        function self = setModelParameter(self, name, value)
            self.Settings = [self.Settings, {{self.ModelName, name, value}}];
        end
    end
end
