function simtune_load_function(request)
% Check the user's function, and work out once where each parameter goes in its struct.
    simtune_check_function(request.name, 1 + numel(request.extra), 1);
    plan.name = request.name;
    plan.output = request.output;
    plan.extra = cellfun(@simtune_arrays, request.extra, 'UniformOutput', false);
    plan.places = cellfun(@(target) target.steps, request.targets, 'UniformOutput', false);
    plan.template = simtune_template(request.targets);
    setappdata(0, 'simtune_plan', plan);
end
