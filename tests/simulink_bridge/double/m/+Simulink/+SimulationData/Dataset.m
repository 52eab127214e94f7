classdef Dataset
    properties (Access = private)
        elements
        cleared
    end
    methods
        function self = Dataset(elements)
            self.elements = elements;
            self.cleared = double_state('cleared');
        end
        function names = getElementNames(self)
            names = cell(numel(self.elements), 1);
            for k = 1:numel(names)
                element = self.elements{k};
                names{k} = element.Name;
            end
        end
        function element = getElement(self, which)
            if ~isequal(self.cleared, double_state('cleared'))
                error('double:cleared', 'the logged data was cleared before it was read');
            elseif ischar(which)
                which = find(strcmp(getElementNames(self), which));
            end
            element = self.elements{which};
        end
        function element = get(self, which)
            element = getElement(self, which);
        end
    end
end
