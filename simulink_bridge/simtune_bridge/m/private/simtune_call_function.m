function reply = simtune_call_function(request)
% One simulation of a plain function.
    plan = getappdata(0, 'simtune_plan');
    p = struct();
    for i = 1:numel(plan.places)
        p = subsasgn(p, plan.places{i}, request.values{i});
    end
    simtune_reset();
    reply = simtune_outputs(simtune_call(plan.name, p, plan.extra{:}), plan.name, plan.output);
end
