classdef ModelWorkspace < handle
    properties
        variables
    end
    methods
        function self = ModelWorkspace(variables)
            self.variables = variables;
        end
        function assignin(self, name, value)
            self.variables.(name) = value;
        end
        function found = hasVariable(self, name)
            found = isfield(self.variables, name);
        end
        function value = getVariable(self, name)
            value = self.variables.(name);
        end
    end
end
