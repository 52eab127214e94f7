function reply = simtune_call_function(request)
% One simulation of a plain function.
    plan = getappdata(0, 'simtune_plan');
    p = plan.template;
    for i = 1:numel(plan.places)
        [steps, value] = deal(plan.places{i}, request.values{i});
        if isscalar(steps)
            p.(steps{1}) = value;
        elseif ischar(value)  % a scenario's input
            p = subsasgn(p, simtune_subscripts(steps), value);
        else
            p.(steps{1}) = simtune_assign(p.(steps{1}), steps(2:end), value, steps{1});
        end
    end
    simtune_reset();
    reply = simtune_outputs(simtune_call(plan.name, p, plan.extra{:}), plan.name, plan.output);
end
