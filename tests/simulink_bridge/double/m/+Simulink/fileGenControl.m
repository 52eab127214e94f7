function fileGenControl(action, varargin)
    validatestring(action, {'set'});
    settings = struct(varargin{:});
    double_state('cache', settings.CacheFolder);
end
