classdef BlockPath
    properties (Access = private)
        levels
    end
    methods
        function self = BlockPath(path)
            self.levels = {path};
        end
        function n = getLength(self)
            n = numel(self.levels);
        end
        function path = getBlock(self, level)
            path = self.levels{level};
        end
    end
end
