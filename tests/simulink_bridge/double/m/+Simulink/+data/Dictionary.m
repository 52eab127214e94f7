classdef Dictionary < handle
% Stands for its one section too.
    properties (Access = private)
        file
        entries = struct()
    end
    methods
        function self = Dictionary(file)
            self.file = file;
        end
        function section = getSection(self, ~)
            section = self;
        end
        function addEntry(self, name, value)
            self.entries.(name) = value;
        end
        function saveChanges(self)
            entries = self.entries;
            save('-binary', self.file, '-struct', 'entries');
        end
    end
end
