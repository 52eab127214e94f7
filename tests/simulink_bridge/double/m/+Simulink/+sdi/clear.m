function clear()
% Empties the log file. Datasets that were not read by now are lost with it.
    fclose(fopen(fullfile(tempdir(), 'double.dmr'), 'w'));
    double_state('cleared', tic());
end
