function out = model(p)
% A bowl that takes its time, notes each simulation that it finishes, and hangs when told to.
    trial = getenv('FAULT_TRIAL');
    check_out();
    if ~exist([trial '/hurry'], 'file')
        pause(0.4);
    end
    if exist(sprintf('%s/hang-%d', trial, getpid()), 'file')
        fclose(fopen(sprintf('%s/hung-%d', trial, getpid()), 'w'));
        pause(3600);
    end
    x = [p.a, p.b, p.c, p.d, p.e];
    out.distance = sum((1:5) .* (x - 0.3) .^ 2) + 0.2 * sin(9 * p.a) + 0.01 * randn();
    if isfield(p, 'mu')
        out.distance = out.distance / p.mu + 0.01 * sin(p.seed);
    end
    out.pitch = p.a + p.b;
    if p.c > 1.7
        error('this corner of the box always fails');
    end
    notes = fopen([trial '/finished.txt'], 'a');
    fprintf(notes, '%.3f %s\n', time(), sprintf('%.17g,', x, out.distance));
    fclose(notes);
end
