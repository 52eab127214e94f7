classdef Bus
    properties
        Elements
    end
end
