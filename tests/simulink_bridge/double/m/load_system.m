function load_system(file)
    [folder, name] = fileparts(file);
    if strcmp(name, 'simulink') || bdIsLoaded(name)
        return
    elseif isempty(folder)
        file = file_in_loadpath([name '.slx']);
    end
    if isempty(file) || ~exist(file, 'file')
        error('Simulink:Commands:OpenSystemUnknownSystem', '''%s'' is not a valid model', name);
    end
    model = load(file).model;
    model.workspace = Simulink.ModelWorkspace(model.workspace);
    evalin('base', model.parameters.PreLoadFcn);
    double_model(name, model);
    evalin('base', model.parameters.PostLoadFcn);
end
