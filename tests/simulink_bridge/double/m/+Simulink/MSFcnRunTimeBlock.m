classdef MSFcnRunTimeBlock < handle
% What a Level-2 MATLAB S-function is handed. Methods in lower case are the double's own.
% Ports are structs, for speed, so their fields and data are checked afterwards.
    properties
        NumDialogPrms = 0
        NumInputPorts = 0
        NumOutputPorts = 0
        NumDworks = 0
        NumContStates = 0
        DialogPrm
        DialogPrmsTunable = {}
        InputPort
        OutputPort
        Dwork
        SampleTimes = [-1, 0]
        SimStateCompliance
        OperatingPointCompliance
        CurrentTime = 0
        callbacks = struct()
    end
    methods
        function self = MSFcnRunTimeBlock(values)
            self.DialogPrm = struct('Data', values);
            self.NumInputPorts = 0;
            self.NumOutputPorts = 0;
            self.NumDworks = 0;
        end
        function set.NumInputPorts(self, n)
            self.NumInputPorts = n;
            self.InputPort = slots(n, 'SamplingMode', 'Sample', 'DirectFeedthrough', false);
        end
        function set.NumOutputPorts(self, n)
            self.NumOutputPorts = n;
            self.OutputPort = slots(n, 'SamplingMode', 'Sample');
        end
        function set.NumDworks(self, n)
            self.NumDworks = n;
            self.Dwork = slots(n, 'Name', '', 'UsedAsDiscState', false);
        end
        function RegBlockMethod(self, name, callback)
            known = {'CheckParameters', 'ProcessParameters', 'PostPropagationSetup', 'Start', ...
                     'InitializeConditions', 'Outputs', 'Update', 'Terminate', ...
                     'SetInputPortSamplingMode'};
            demand(any(strcmp(known, name)), 'the double has no block method %s', name);
            self.callbacks.(name) = callback;
        end
        function SetPreCompInpPortInfoToDynamic(self)
            self.InputPort = inherited(self.InputPort);
        end
        function SetPreCompOutPortInfoToDynamic(self)
            self.OutputPort = inherited(self.OutputPort);
        end
        function SetPreCompPortInfoToDefaults(~)
        end
        function SetAccelRunOnTLC(~, ~)
        end

        function check_setup(self, path)
            demand(self.NumDialogPrms == numel(self.DialogPrm), '%s needs %d parameters, not %d', ...
                   path, self.NumDialogPrms, numel(self.DialogPrm));
            demand(any(numel(self.DialogPrmsTunable) == [0, self.NumDialogPrms]), ...
                   '%s: DialogPrmsTunable needs one entry for each parameter', path);
            demand(self.NumDworks == 0, '%s: Dwork belongs in PostPropagationSetup', path);
            demand(isfield(self.callbacks, 'Outputs'), '%s has no Outputs method', path);
            demand(self.NumContStates == 0 && isequal(self.SampleTimes(2:end), 0), ...
                   '%s: the double has no continuous states and no offsets', path);
            demand(self.NumOutputPorts < 2 || isfield(self.callbacks, 'SetInputPortSamplingMode') ...
                   || ~any(strcmp({self.InputPort.SamplingMode}, 'Inherited')), ...
                   '%s has several outputs, so its inputs need a SamplingMode', path);
            demand(numfields(self.InputPort) == 6 && numfields(self.OutputPort) == 5 && ...
                   numel(self.InputPort) == self.NumInputPorts && ...
                   numel(self.OutputPort) == self.NumOutputPorts, ...
                   '%s uses a port, or a property of one, that does not exist', path);
        end
        function begin(self, widths)
            notify_block(self, 'CheckParameters');
            notify_block(self, 'PostPropagationSetup');
            for k = 1:self.NumDworks
                demand(isvarname(self.Dwork(k).Name), 'Dwork %d needs a name', k);
                self.Dwork(k).Data = zeros(self.Dwork(k).Dimensions, 1);
            end
            for p = 1:self.NumOutputPorts
                self.OutputPort(p).Data = zeros(widths(p), 1);
            end
            notify_block(self, 'Start');
            notify_block(self, 'InitializeConditions');
            check_data(self, widths);
            for k = 1:self.NumDworks
                self.Dwork(k).Data = self.Dwork(k).Data(:);
            end
        end
        function check_data(self, widths)
            demand(numfields(self.Dwork) == 6, 'a Dwork has a property that does not exist');
            data = [{self.OutputPort.Data}, {self.Dwork.Data}];
            types = [self.OutputPort.DatatypeID, self.Dwork.DatatypeID];
            demand(isequal(cellfun(@numel, data)(:), [widths(:); [self.Dwork.Dimensions](:)]) && ...
                   all(cellfun(@isreal, data)) && ...
                   all(cellfun('isclass', data(types == 0), 'double')), ...
                   'an output or a Dwork was given data of the wrong size or type');
        end
        function terminate(self, widths)
            check_data(self, widths);
            notify_block(self, 'Terminate');
        end
        function notify_block(self, name)
            if isfield(self.callbacks, name)
                feval(self.callbacks.(name), self);
            end
        end
    end
end

function list = slots(n, varargin)
    slot = struct('Dimensions', 1, 'DatatypeID', 0, 'Complexity', 'Real', 'Data', [], varargin{:});
    list = repmat(slot, 1, n);
end

function ports = inherited(ports)
    for p = 1:numel(ports)
        ports(p).Dimensions = -1;
        ports(p).SamplingMode = 'Inherited';
    end
end

function demand(condition, varargin)
    if ~condition
        error('Simulink:SFunctions:Invalid', varargin{:});
    end
end
