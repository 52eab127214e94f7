function used = findVars(name, varargin)
    [~, used] = double_compile(double_model(name));
end
