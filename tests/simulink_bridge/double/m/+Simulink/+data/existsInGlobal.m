function found = existsInGlobal(model, name)
    found = isfield(double_globals(double_model(model)), name);
end
