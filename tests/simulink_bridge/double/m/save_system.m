function save_system(name, file)
% The file is in Octave's own format, whatever its name says.
    model = double_model(name);
    [~, stem] = fileparts(file);
    if ~strcmp(stem, name)
        error('double:unsupported', 'the double cannot rename a model as it saves it');
    end
    model.workspace = model.workspace.variables;
    save('-binary', file, 'model');
end
