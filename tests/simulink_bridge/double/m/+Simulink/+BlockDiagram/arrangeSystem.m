function arrangeSystem(name)
    double_model(name);
end
