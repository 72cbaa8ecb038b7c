package pullwright;

import java.lang.reflect.Method;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;

/** One of Maven's objects. They are called by name, so that this compiles without Maven's jars. */
final class Maven {
    final Object value;

    Maven(Object value) {
        this.value = value;
    }

    Maven call(String name, Object... arguments) throws Exception {
        for (Method method : value.getClass().getMethods()) {
            if (method.getName().equals(name) && accepts(method.getParameterTypes(), arguments)) {
                method.setAccessible(true);
                return new Maven(method.invoke(value, arguments));
            }
        }
        throw new NoSuchMethodException(name);
    }

    String text(String getter) throws Exception {
        return String.valueOf(call(getter).value);
    }

    List<Maven> list(String name, Object... arguments) throws Exception {
        List<Maven> items = new ArrayList<>();
        for (Object item : (Collection<?>) call(name, arguments).value) {
            items.add(new Maven(item));
        }
        return items;
    }

    /** Of a plug-in's configuration. A parameter that its version lacks is left alone. */
    void set(String parameter, String text) throws Exception {
        Maven child = call("getChild", parameter);
        if (child.value != null) {
            child.call("setValue", text);
        }
    }

    /** Adds an element to a part of a plug-in's configuration. */
    void add(String name, String text) throws Exception {
        Maven child = new Maven(value.getClass().getConstructor(String.class).newInstance(name));
        child.call("setValue", text);
        call("addChild", child.value);
    }

    private static boolean accepts(Class<?>[] types, Object[] arguments) {
        boolean accepts = types.length == arguments.length;
        for (int index = 0; accepts && index < types.length; index++) {
            Object argument = arguments[index];
            accepts = types[index] == boolean.class ? argument instanceof Boolean : types[index].isInstance(argument);
        }
        return accepts;
    }
}
