function value = evalinGlobal(model, expression)
    variables = double_globals(double_model(model));
    if isfield(variables, expression)
        value = variables.(expression);
    else
        value = eval(expression);
    end
end
