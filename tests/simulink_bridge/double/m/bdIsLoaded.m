function loaded = bdIsLoaded(name)
    loaded = ~isempty(double_state(['model_' name]));
end
