function value = evalinGlobal(model, name)
    value = getfield(double_globals(double_model(model)), name);
end
