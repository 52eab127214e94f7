function close_system(name, ~)
    double_state(['model_' name], []);
end
