function dictionary = create(file)
    dictionary = Simulink.data.Dictionary(file);
end
