classdef AliasType
    properties
        BaseType = 'double'
    end
end
